package manifest

// Volume is one of a pod's volumes. Sources that have no say in placement or eviction are left out.
type Volume struct {
	Name      string       `json:"name" decode:"unique"`
	Claim     *ClaimSource `json:"persistentVolumeClaim,omitempty"`
	Ephemeral *struct {
		Template struct {
			Spec ClaimSpec `json:"spec"`
		} `json:"volumeClaimTemplate"`
	} `json:"ephemeral,omitempty"`
	InTreeSource
	HostPath *struct{} `json:"hostPath,omitempty"`
	EmptyDir *EmptyDir `json:"emptyDir,omitempty"`
}

// EmptyDir is a scratch volume, on the node's disk unless its medium is Memory.
type EmptyDir struct {
	Medium string `json:"medium,omitempty"`
}

// ClaimSource names a PersistentVolumeClaim.
type ClaimSource struct {
	ClaimName string `json:"claimName" decode:"unique"`
}

// InTreeSource holds the volume sources from before CSI. At most one is set.
type InTreeSource struct {
	AWS       *Disk `json:"awsElasticBlockStore,omitempty"`
	GCE       *Disk `json:"gcePersistentDisk,omitempty"`
	Azure     *Disk `json:"azureDisk,omitempty"`
	AzureFile *Disk `json:"azureFile,omitempty"`
	Cinder    *Disk `json:"cinder,omitempty"`
	VSphere   *Disk `json:"vsphereVolume,omitempty"`
	Portworx  *Disk `json:"portworxVolume,omitempty"`
	ISCSI     *Disk `json:"iscsi,omitempty"`
	RBD       *Disk `json:"rbd,omitempty"`
}

// Disk has each in-tree source's own field for the identity of a disk.
type Disk struct {
	VolumeID   string `json:"volumeID"`
	PDName     string `json:"pdName"`
	DiskURI    string `json:"diskURI"`
	ShareName  string `json:"shareName"`
	VolumePath string `json:"volumePath"`
	IQN        string `json:"iqn"`
	Image      string `json:"image"`
}

// PersistentVolume is a v1 PersistentVolume.
type PersistentVolume struct {
	Header
	Spec struct {
		CSI *CSISource `json:"csi,omitempty"`
		InTreeSource
		NodeAffinity struct {
			Required *NodeSelector `json:"required" decode:"shared"`
		} `json:"nodeAffinity,omitzero"`

		HostPath    map[string]string `json:"hostPath,omitempty" decode:"-"`
		Capacity    map[string]string `json:"capacity" decode:"-"`
		AccessModes []string          `json:"accessModes"`
		ClaimRef    Metadata          `json:"claimRef" decode:"-"`
	} `json:"spec"`
	Status Phase `json:"status"`
}

// CSISource is a volume of a CSI driver.
type CSISource struct {
	Driver string `json:"driver"`
	Handle string `json:"volumeHandle" decode:"-"`
}

// Phase is the status of a volume or claim.
type Phase struct {
	Phase string `json:"phase"`
}

// PersistentVolumeClaim is a v1 PersistentVolumeClaim.
type PersistentVolumeClaim struct {
	Header
	Spec   ClaimSpec `json:"spec"`
	Status Phase     `json:"status"`
}

// ClaimSpec is the spec of a PersistentVolumeClaim, or of an ephemeral volume's template.
type ClaimSpec struct {
	VolumeName string `json:"volumeName,omitempty" decode:"unique"`
	// StorageClass is nil for the default class, and empty for none.
	StorageClass *string   `json:"storageClassName,omitempty"`
	AccessModes  []string  `json:"accessModes"`
	Resources    Resources `json:"resources" decode:"-"`
}

// StorageClass is a storage.k8s.io/v1 StorageClass.
type StorageClass struct {
	Header
	Provisioner       string `json:"provisioner"`
	BindingMode       string `json:"volumeBindingMode"`
	AllowedTopologies []struct {
		Expressions []Requirement `json:"matchLabelExpressions"`
	} `json:"allowedTopologies"`
}

// CSINode is a storage.k8s.io/v1 CSINode.
type CSINode struct {
	Header
	Spec struct {
		Drivers []CSINodeDriver `json:"drivers"`
	} `json:"spec"`
}

// CSINodeDriver is a CSI driver on one node.
type CSINodeDriver struct {
	Name        string `json:"name"`
	NodeID      string `json:"nodeID" decode:"-"`
	Allocatable struct {
		Count *int `json:"count"`
	} `json:"allocatable"`
}
